"""What is alike in the recipes that write a text, given another."""
