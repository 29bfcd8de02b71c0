"""The model document, its expressions, and the applicants it describes."""
