# What the machines of these tests have in NIGHTDESK_KEY.
KEY = "dGhlIGtleSB0aGF0IHRoZSB0ZXN0cycgbWFjaGluZXM="
