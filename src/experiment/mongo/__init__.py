"""A copy of the run folders in MongoDB. The folders are the record."""
