# The English conversations of the chatterbot-corpus package. Give their folder with --data.
# Nearly half of its pairs are copies of ten, and some replies are whole programs.
deduplicate: true
max_characters: 160
dev_fraction: 0.1
batch_size: 32
boundaries: [[16, 24], [48, 80]]
