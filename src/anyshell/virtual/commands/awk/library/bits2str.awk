function bits2str(number,    digits) {
    if (number == 0) return "0"
    for (; number >= 1 || length(digits) % 8; number = int(number / 2)) digits = int(number) % 2 digits
    return digits
}
