"""The settings of each job: one dataclass, whose fields are its flags, contract keys and keywords."""
