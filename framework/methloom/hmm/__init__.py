"""Hidden Markov chains along the genome: forward-backward and Viterbi, for any number of states."""
