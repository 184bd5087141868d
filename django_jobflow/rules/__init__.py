"""What a pipeline is made of, and what each ending means for the nodes around it. No I/O."""
