"""What SONiC and Cumulus Linux share: a Linux shell, and a configuration that is one tree."""
