"""Adding, editing, reading and erasing memories."""
