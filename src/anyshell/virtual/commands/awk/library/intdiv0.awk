function intdiv0(dividend, divisor, answer) {
    delete answer
    answer["remainder"] = int(dividend) % int(divisor)
    answer["quotient"] = int((int(dividend) - answer["remainder"]) / int(divisor))
    return 0
}
