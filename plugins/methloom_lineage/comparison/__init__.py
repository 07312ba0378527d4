"""`compare`: do island-wide events matter in these data?"""
