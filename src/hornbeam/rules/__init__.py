"""The few short rules that hold on rows that played no part in choosing them."""
