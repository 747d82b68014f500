"""The countries that made-up users come from."""

import math

_BY_SIZE = """
    ru ir us cn de by gb fr in nl ?? br ua tm ca eg tr sa ae it es pl jp au se ch id mx ro kz at
    fi cz be hk sg kr za vn th pk bd ph my il no dk pt gr hu ar co cl ve pe nz ie bg rs sk lt lv
    ee md ge am az uz kg tj iq sy jo lb ye om qa kw bh ma dz tn ly sd et ke tz ug ng gh sn ci cm
    ao mz zm zw na bw mu mg np lk mm kh la mn tw mo cu do gt hn ni cr pa ec bo py uy hr si ba mk
    al me cy mt lu is af ps so rw jm tt pr sv
"""
COUNTRIES = _BY_SIZE.split()


def weight(country: str) -> float:
    """The country's share of all users; the shares add up to about 1."""
    return 0.35 / math.pow(COUNTRIES.index(country) + 1, 1.35)
