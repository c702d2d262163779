# The Self-dialogue Corpus's conversations about music, as built by build_self_dialogue.py.
dir: ../data/self-dialogue
