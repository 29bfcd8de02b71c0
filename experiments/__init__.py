"""Reruns of published experiments. Run each as `python -m experiments.<name>`."""
