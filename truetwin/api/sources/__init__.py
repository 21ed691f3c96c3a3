"""What a job takes its twin from: captures, or the file that was learned from them."""
