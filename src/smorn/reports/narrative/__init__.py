"""The benchmark's results in words, written from the numbers. The text files and the PDF share them."""
