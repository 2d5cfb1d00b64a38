"""Tables, specifications and saved models, in and out."""
