"""What people read: the submission, its text and its plots."""
