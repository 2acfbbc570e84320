"""What benchmarks share: private servers, a large simulated estate, and real Dropless processes."""
