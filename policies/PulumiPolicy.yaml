description: Catches autoscaling mistakes in any Pulumi program
runtime:
  name: python
  options:
    virtualenv: ../.venv
