function textdomain(name) { return TEXTDOMAIN = name }
function gettext(text) { return text }
function ngettext(one, many, count) { return count == 1 ? one : many }
