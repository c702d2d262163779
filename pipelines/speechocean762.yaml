# English read by Mandarin-speaking children and adults: a clone of jimbozhang/speechocean762.
dir: ../data/speechocean762
