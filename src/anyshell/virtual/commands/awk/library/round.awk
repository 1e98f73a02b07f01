# Halves go away from zero.
function round(number,    whole) {
    whole = int(number)
    return whole + (number - whole >= 0.5) - (whole - number >= 0.5)
}
