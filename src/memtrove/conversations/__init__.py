"""Conversations: reading messages, storing the new ones, and drawing facts from them."""
