"""What is alike in every recipe that can stand on a pretrained encoder."""
