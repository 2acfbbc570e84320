"""What Onyx on Spectrum and MLNX-OS on SwitchX share: one flat command line, on two chips."""
