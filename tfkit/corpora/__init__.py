"""Files to typed records that know their file and line. Nothing here imports TensorFlow."""
