"""What a host says to cework and what it hears back."""
