"""Reading, making and attaching labels."""
