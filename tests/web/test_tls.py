import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.shop import Shop, own_values
from tests.sites import Site
from tests.terminal import ended, started


def self_signed(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    certificate = builder.add_extension(loopback, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    return path


def test_a_certificate_is_refused_until_its_issuer_is_trusted(store, gleanwell, tmp_path, monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate := self_signed(tmp_path / "site.pem"))
    site = Site()
    site.socket, site.base = context.wrap_socket(site.socket, server_side=True), f"https://{site.host}"
    with site:
        (shop := Shop(site)).task(store)
        assert "No secure connection" in gleanwell("run", "shop", status=3).err and site.asked == []
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with started("run", "shop", "--out", "-") as process:
            assert own_values(ended(process).rows) == shop.rows
