"""What agents coordinate with: sessions, feedback, the inbox and the working state."""
