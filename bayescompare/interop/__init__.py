"""Other libraries: scikit-learn's models as ours, and one penalty in each library's convention."""
