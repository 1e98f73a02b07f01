"""The files on which awk and the calculators are compared with the real ones."""

FILES = {
    "t": "apple 10 red\npear  20\tgreen\n plum 5 red extra\nfig 7.5 blue\n",
    "c": "id,region,amount\n1,north,10\n2,south,2.5\n3,north,\n",
}
