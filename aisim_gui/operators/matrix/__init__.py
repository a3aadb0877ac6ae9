"""The same operators priced on several systems, side by side."""
