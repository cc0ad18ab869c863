"""What the eight estimators share: scikit-learn's protocol, argument checks and the methods of a fitted model."""
