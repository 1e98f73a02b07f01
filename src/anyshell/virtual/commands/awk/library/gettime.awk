function getlocaltime(parts,    now, fields, at) {
    delete parts
    now = systime()
    split("second S minute M hour H althour I monthday d month m year y fullyear Y weekday w" \
        " altweekday u yearday j weeknum U altweeknum W", fields)
    for (at = 1; at in fields; at += 2) parts[fields[at]] = strftime("%" fields[at + 1], now) + 0
    split("monthname B shortmonth b dayname A shortdayname a timezone Z ampm p", fields)
    for (at = 1; at in fields; at += 2) parts[fields[at]] = strftime("%" fields[at + 1], now)
    return strftime("%a %b %e %H:%M:%S %Z %Y", now)
}
