"""Talking to lab devices, against nornir-netmiko and Ansible."""
