"""The review workbook: written for Excel, and read back after a reviewer has had it."""
