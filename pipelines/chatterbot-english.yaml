# The English conversations of the chatterbot-corpus package. Give their folder with --data.
# Nearly half of its pairs are copies of ten, and some replies are whole programs.
deduplicate: true
max_characters: 160
batch_size: 32
boundaries: [[12, 16], [16, 36], [56, 110]]
