"""Components and communities."""
