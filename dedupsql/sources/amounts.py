"""Amounts as people write them, read exactly. One decimal mark holds for a whole column."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql.sources.texts import Texts

CURRENCY_CODES = (
    "AED|AFN|ALL|AMD|ANG|AOA|ARS|AUD|AWG|AZN|BAM|BBD|BDT|BGN|BHD|BIF|BMD|BND|BOB|BRL|BSD|BTN|BWP|BYN|BZD|CAD|CDF|CHF|"
    "CLP|CNY|COP|CRC|CUP|CVE|CZK|DJF|DKK|DOP|DZD|EGP|ERN|ETB|EUR|FJD|FKP|GBP|GEL|GHS|GIP|GMD|GNF|GTQ|GYD|HKD|HNL|HRK|"
    "HTG|HUF|IDR|ILS|INR|IQD|IRR|ISK|JMD|JOD|JPY|KES|KGS|KHR|KMF|KPW|KRW|KWD|KYD|KZT|LAK|LBP|LKR|LRD|LSL|LYD|MAD|MDL|"
    "MGA|MKD|MMK|MNT|MOP|MRU|MUR|MVR|MWK|MXN|MYR|MZN|NAD|NGN|NIO|NOK|NPR|NZD|OMR|PAB|PEN|PGK|PHP|PKR|PLN|PYG|QAR|RMB|"
    "RON|RSD|RUB|RWF|SAR|SBD|SCR|SDG|SEK|SGD|SHP|SLE|SOS|SRD|SSP|STN|SYP|SZL|THB|TJS|TMT|TND|TOP|TRY|TTD|TWD|TZS|UAH|"
    "UGX|USD|UYU|UZS|VES|VND|VUV|WST|XAF|XCD|XOF|XPF|YER|ZAR|ZMW|ZWG"
)
CURRENCY = rf"(?:[A-Z]{{0,3}}\p{{Sc}}|{CURRENCY_CODES}|(?i:eur|euro|usd|gbp|chf)|(?:[Kk]r|Fr|Rs)\.?|zł|Kč|Ft|元|円)"
CURRENCY_WITH_DOT = r"(?:[Kk]r|Fr|Rs)\."
MINUS = "[-−–]"
EXPONENT = r"[eE][-+]?\d{1,3}"
PLAIN = r"-?\d+(?:\.\d+)?"
CODE = r"0\d.*|\d+[eE]\d+"  # 01234 and 12E3 would lose what tells them from 1234 and 12000
MAX_DIGITS = 38


def as_amounts(texts: Texts, decimal: str | None, need_number: bool) -> pa.Array | None:
    """A DECIMAL for each distinct text. None if they are not all amounts, and need not be."""
    if not need_number and not texts.may_all_match(f"{_amount('.')}|{_amount(',')}"):
        return None
    fits = {mark: texts.matches(_amount(mark)) for mark in ".,"}
    is_amount = pc.or_(*fits.values())
    if not need_number and (is_amount.false_count or texts.matches(CODE).true_count):
        return None
    if is_amount.false_count:
        raise texts.error(pc.invert(is_amount), "is no amount. Correct it, or leave it blank.")
    mark = decimal or _decimal_mark(texts, fits)
    if fits[mark].false_count:
        raise texts.error(pc.invert(fits[mark]), f'is no amount if the option decimal is "{mark}". Correct either.')
    plain = texts.distinct if mark == "." and texts.all_match(PLAIN) else _plain(texts, mark)
    return _exact(texts, plain, need_number)


def _amount(mark: str) -> str:
    """The pattern of an amount with this decimal mark."""
    gap = r"[\p{Zs}'’]"
    grouped = (
        rf"[1-9]\d{{0,2}}(?:{between}\d{{2,3}})*{between}\d{{3}}" for between in (gap, "," if mark == "." else r"\.")
    )
    number = rf"(?:(?:\d+|{'|'.join(grouped)})(?:[{mark}]\d+)?|[{mark}]\d+)"
    before, after, space = rf"(?:{CURRENCY}\p{{Zs}}*)?", rf"(?:\p{{Zs}}*{CURRENCY})?", r"\p{Zs}*"
    sign = rf"(?:{MINUS}|\+){space}"
    return "|".join(
        [
            rf"(?:{sign}{before}|{before}(?:{sign})?){number}{after}",
            rf"{before}\({space}{before}{number}{after}{space}\){after}",
            rf"{before}{number}(?:{MINUS}{after}|{after}{MINUS})",
            rf"[-+]?\d+(?:[{mark}]\d+)?{EXPONENT}",
        ]
    )


def _decimal_mark(texts: Texts, fits: dict[str, pa.Array]) -> str:
    not_point, not_comma = pc.invert(fits["."]), pc.invert(fits[","])
    if not_point.true_count and not_comma.true_count:
        value, row = texts.first(not_comma)
        raise texts.error(not_point, f"has a decimal comma, but {value} in row {row} has a decimal point. Use one.")
    if not_point.true_count or not_comma.true_count:
        return "," if not_point.true_count else "."
    unclear = texts.matches(r".*\d[.,]\d.*")
    if unclear.true_count:
        raise texts.error(unclear, 'may have three decimals or a thousands mark. Set the option decimal to "." or ",".')
    return "."


def _plain(texts: Texts, mark: str) -> pa.Array:
    """Only the sign, digits, decimal point and exponent."""
    is_scientific = texts.matches(rf"[-+]?[\d.,]+{EXPONENT}")
    digits = pc.replace_substring_regex(texts.distinct, rf"{CURRENCY_WITH_DOT}|[^\d{mark}]", "")
    sign = pc.if_else(pc.match_substring_regex(texts.distinct, rf"{MINUS}|\("), "-", "")
    plain = pc.if_else(is_scientific, texts.distinct, pc.binary_join_element_wise(sign, digits, ""))
    return pc.replace_substring(plain, ",", ".")


def _exact(texts: Texts, plain: pa.Array, need_number: bool) -> pa.Array | None:
    """The narrowest scale that loses nothing, and room for arithmetic."""
    mantissa, exponent = plain, 0
    if texts.matches(rf".*\d{EXPONENT}").true_count:
        parts = pc.extract_regex(plain, r"^(?P<mantissa>[^eE]*)[eE]?\+?(?P<exponent>.*)$")
        mantissa, written = parts.flatten()
        exponent = pc.if_else(pc.equal(written, ""), "0", written).cast(pa.int64()).to_numpy()
    length, point = pc.binary_length(mantissa).to_numpy(), pc.find_substring(mantissa, ".").to_numpy()
    scale = max(int((np.where(point < 0, 0, length - point - 1) - exponent).max()), 0)
    digits = scale + max(int((np.where(point < 0, length, point) + exponent).max()), 1)
    if digits <= MAX_DIGITS:
        return plain.cast(pa.decimal128(18 if digits <= 9 else MAX_DIGITS, scale))
    if not need_number and not scale:
        return None
    rounded = plain.cast(pa.float64())
    if (too_large := pc.is_inf(rounded)).true_count:
        raise texts.error(too_large, "is too large for an amount. Correct it, or leave it blank.")
    return rounded
