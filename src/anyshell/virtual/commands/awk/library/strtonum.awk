function mystrtonum(text) {
    if (text ~ /^0[xX][[:xdigit:]]+$/ || text ~ /^0[0-7]*$/) return strtonum(text "")
    return text ~ /^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$/ ? text + 0 : "NOT-A-NUMBER"
}
