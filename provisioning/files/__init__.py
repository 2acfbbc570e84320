"""A fabric as a file: its export, and the planning and applying of one."""
