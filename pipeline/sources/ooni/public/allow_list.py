"""The fields of a header and of an entry that are public, each with its form."""

import hashlib
from typing import Any

import msgspec

from netstrata.pipeline.sources.ooni import names
from netstrata.pipeline.sources.ooni.public import forms, vocabulary
from netstrata.pipeline.sources.ooni.public.forms import (
    Form,
    either,
    failure,
    fields,
    like,
    list_of,
    number,
    one_of,
    truth,
)
from netstrata.pipeline.sources.ooni.public.scrub import Probe, scrubbed

Fields = dict[str, Any]

WITHHELD_ADDRESS = "127.0.0.1"  # as OONI writes it
DERIVED = "derived_"  # starts the id of a report that has none of the listed form


def _all(form: Form, listed: str) -> dict[str, Form]:
    return dict.fromkeys(listed.split(), form)


def _dns_tampering(value: Any) -> bool | None:
    """`dns_consistency` has a result for each resolver, under its address."""
    results = list(map(truth, value.values())) if type(value) is dict else [truth(value)]
    return True in results if set(results) != {None} and results else None


_REPORT_ID = like(r"[\w-]{1,100}")
_HEADER = {
    "software_name": like(r"(iThena-)?[a-z]{2,20}([-_][a-z]{1,20}){0,4}"),
    **_all(forms.version, "software_version test_version backend_version data_format_version"),
}
_HASHES = list_of(like("[0-9a-f]{64}"))
_SIZES = _all(number, "body_length header_count")
_REQUEST = {
    "failure": failure,
    "request": fields(
        {"method": one_of(vocabulary.METHODS), "tor": fields({"is_tor": truth}), **_SIZES}
    ),
    "response": fields({"code": number, **_SIZES}),
}
_QUERY = {"query_type": one_of(vocabulary.QUERY_TYPES), "failure": failure, "answer_count": number}
_HEADER_TAMPERING = fields(
    _all(
        truth,
        "total header_field_name header_field_number header_field_value"
        " header_name_capitalization request_line_capitalization",
    )
)
ENTRY: dict[str, Form] = {
    **_all(
        number,
        "test_runtime bootstrap_time timeout tor_progress body_proportion factor max_ttl",
    ),
    **_all(
        truth,
        "success accessible body_length_match headers_match status_code_match title_match injected"
        " spoofing trans_http_proxy transparent_http_proxy psiphon_installed bootstrapped"
        " facebook_dns_blocking facebook_tcp_blocking telegram_http_blocking telegram_tcp_blocking",
    ),
    **_all(
        failure,
        "failure error experiment_failure control_failure dns_experiment_failure"
        " http_experiment_failure signal_backend_failure telegram_web_failure whatsapp_web_failure"
        " registration_server_failure",
    ),
    **_all(
        one_of(vocabulary.STATUSES),
        "signal_backend_status telegram_web_status whatsapp_web_status whatsapp_endpoints_status"
        " registration_server_status",
    ),
    **_all(forms.version, "tor_version obfsproxy_version"),
    "connection": either(one_of({"success"}), failure),
    "blocking": either(one_of(vocabulary.BLOCKINGS), truth),
    "dns_consistency": one_of({"consistent", "inconsistent", "reverse_match"}),
    "transport_name": one_of(vocabulary.TRANSPORTS),
    "tor_progress_tag": one_of(vocabulary.PROGRESS_TAGS),
    "entry_test_name": like(r"test(_[a-z]{1,20}){1,6}"),
    "tampering": either(lambda value: _HEADER_TAMPERING(value) or None, _dns_tampering),
    "check0x20": list_of(truth),
    "vendor_tests": list_of(fields({"result": truth})),
    "requests": list_of(fields(_REQUEST)),
    "queries": list_of(fields(_QUERY)),
}
listed_results = fields(ENTRY)

_LABEL = like(r"[A-Za-z][A-Za-z0-9_-]{0,23}")
# What netstrata itself adds to an entry. It is believed only in a stream that was public before.
added_results = fields(
    {
        "verdict": one_of(vocabulary.VERDICTS),
        "blocking_score": number,
        "bridge_hashed_fingerprint": like("[0-9a-f]{40}"),
        "distributor": _LABEL,
        "transport": _LABEL,
    }
)


def tests_bridges(test: str | None) -> bool:
    """A report that does not name its test may."""
    return test in (None, "unknown", "tcp_connect", "tor") or "bridge" in str(test)


def has_public_input(test: str | None) -> bool:
    return test in vocabulary.WEBSITE_TESTS


def public_header(header: Fields, file_name: str | None, probe: Probe) -> Fields:
    return of_report(shared_header(header, file_name, probe), header, probe)


def shared_header(header: Fields, file_name: str | None, probe: Probe) -> Fields:
    """What a probe's reports of one test have in common."""
    test = names.test_name(header.get("test_name"))
    # The hash of a short list of bridges would confirm a guess at them.
    hashes = _HASHES(header.get("input_hashes")) if has_public_input(test) else None
    return {
        "report_id": None,
        **{name: _safe(form(header.get(name)), probe) for name, form in _HEADER.items()},
        "report_filename": file_name and names.public_file_name(file_name),
        "start_time": None,
        "test_name": test,
        "probe_asn": names.asn(header.get("probe_asn")),
        "probe_cc": names.country(header.get("probe_cc")),
        "probe_ip": WITHHELD_ADDRESS,
        "options": None,
        "input_hashes": hashes and list(filter(None, hashes)),
        "test_helpers": None,
    }


def of_report(shared: Fields, header: Fields, probe: Probe) -> Fields:
    public = shared | {"start_time": names.seconds(header.get("start_time"))}
    public["report_id"] = _safe(_REPORT_ID(header.get("report_id")), probe) or (
        DERIVED + hashlib.sha256(msgspec.json.encode(public)).hexdigest()[:24]
    )
    return public


def _safe(text: str | None, probe: Probe) -> str | None:
    if not text or probe.address_in(text) or probe.city_in(text):
        return None
    return text if scrubbed(text) == text else None
