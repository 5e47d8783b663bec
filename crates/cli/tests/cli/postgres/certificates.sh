# Makes the certificates for the TLS tests in the current folder. For each NAME, NAME.crt is the certificate, NAME.key
# its key, and NAME.chain what a server sends.
set -eu

# certificate NAME ISSUER COMMON-NAME DAYS [EXTENSION]...
# One that is its own ISSUER is self-signed. One without extensions is X.509 version 1.
certificate() {
    local name=$1 issuer=$2 common_name=$3 days=$4
    shift 4
    local key=(-newkey ec -pkeyopt ec_paramgen_curve:prime256v1)
    local signer=(-CA "$issuer.crt" -CAkey "$issuer.key" -CAcreateserial)
    local extensions=()
    case "$name" in rsa-*) key=(-newkey rsa:2048) ;; esac
    if [ "$issuer" = "$name" ]; then signer=(-signkey "$name.key"); fi
    if [ $# -gt 0 ]; then
        printf '%s\n' "$@" >"$name.ext"
        extensions=(-extfile "$name.ext")
    fi
    openssl req -new -nodes "${key[@]}" -keyout "$name.key" -subj "/CN=$common_name" -out "$name.csr"
    openssl x509 -req -in "$name.csr" "${signer[@]}" -days "$days" "${extensions[@]}" -out "$name.crt"
    cp "$name.crt" "$name.chain"
    if [ "$issuer" != "$name" ]; then cat "$issuer.chain" >>"$name.chain"; fi
}

# revocations FILE ISSUER [REVOKED]
revocations() {
    : >index
    printf '[ca]\ndefault_ca = own\n[own]\ndatabase = index\ndefault_md = sha256\ndefault_crl_days = 1\n' >ca.cnf
    local authority=(openssl ca -config ca.cnf -cert "$2.crt" -keyfile "$2.key")
    if [ $# -gt 2 ]; then "${authority[@]}" -revoke "$3.crt"; fi
    "${authority[@]}" -gencrl -out "$1"
}

ca=basicConstraints=critical,CA:TRUE
host=subjectAltName=DNS:db.test.invalid

certificate root root Root 2 $ca
certificate public-root public-root Public 2 $ca
certificate impostor-root impostor-root Root 2 $ca
certificate v1-root v1-root V1 2
certificate expired-root expired-root Expired -1 $ca
certificate short-root short-root Short 2 $ca,pathlen:0
certificate narrow-root narrow-root Narrow 2 $ca 'nameConstraints=critical,permitted;DNS:test.invalid'
certificate foreign-root foreign-root Foreign 2 $ca 'nameConstraints=critical,permitted;DNS:other.invalid'
certificate middle root Middle 2 $ca
certificate short-middle short-root ShortMiddle 2 $ca
certificate signing-middle root SigningMiddle 2 $ca keyUsage=digitalSignature

certificate good root db 2 $host
certificate public public-root db 2 $host
certificate self-signed self-signed db.test.invalid 2 basicConstraints=CA:FALSE $host
certificate rsa-self-signed-ca rsa-self-signed-ca db.test.invalid 2 $ca
certificate self-signed-v1 self-signed-v1 db.test.invalid 2
certificate self-signed-expired self-signed-expired db.test.invalid -1 $host
certificate rsa-v1 root db.test.invalid 2
certificate v1-under-middle middle db.test.invalid 2
certificate v1-under-v1-root v1-root db.test.invalid 2
certificate common-name root db.test.invalid 2 basicConstraints=CA:FALSE
certificate address root db 2 subjectAltName=IP:127.0.0.1
certificate address-in-common-name root 127.0.0.1 2 $host
certificate wrong-address root 127.0.0.1 2 subjectAltName=IP:127.0.0.2
certificate wildcard root db 2 'subjectAltName=DNS:*.test.invalid'
certificate wrong-name root db.test.invalid 2 subjectAltName=DNS:other.invalid
certificate ca-flag root db 2 $ca $host
certificate expired root db -1 $host
certificate for-clients root db 2 $host extendedKeyUsage=clientAuth
certificate for-signing-lists root db 2 $host keyUsage=cRLSign
certificate unknown-extension root db 2 $host 1.2.3.4=critical,ASN1:NULL
certificate under-impostor impostor-root db.test.invalid 2
certificate under-expired-root expired-root db 2 $host
certificate under-leaf common-name db 2 $host
certificate under-v1-leaf rsa-v1 db 2 $host
certificate under-signing-middle signing-middle db 2 $host
certificate too-deep short-middle db 2 $host
certificate within-constraints narrow-root db 2 $host
certificate outside-constraints foreign-root db 2 $host
certificate common-name-outside-constraints foreign-root db.test.invalid 2

revocations empty.crl root
revocations revoked.crl root good
revocations impostor.crl impostor-root
mkdir revoked
cp revoked.crl revoked
openssl rehash revoked
