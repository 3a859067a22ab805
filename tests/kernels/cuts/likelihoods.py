CUTS = [
    ("count_tables", "x >= 0.0 && ", "x == x && "),
    ("count_tables", "cell < n * d;", "cell <= n * d;"),
    ("likeliest", "if (i >= n) return;", ""),
    ("likeliest", "if (first + c >= k) break;", ""),
]
