//! Tokens, manifests and errors.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::*;

const PARAMETERS: &str = "scope=repository%3Aapp%3Apull&service=r";

#[tokio::test]
async fn a_token_is_kept_for_its_own_login_until_it_is_refused() {
    static REFUSING: AtomicBool = AtomicBool::new(false);
    let service = Mock::start(|_, _| {
        REFUSING.store(false, SeqCst);
        token("t")
    })
    .await;
    let realm = service.url("127.0.0.1");
    let registry =
        Mock::start(move |_, path| if path == "/v2/" || REFUSING.load(SeqCst) { challenge(&realm) } else { found() })
            .await;
    let (client, image) = registry.client("127.0.0.1", &["127.0.0.1"]);
    for login in [password(), password(), Login::Anonymous] {
        assert_eq!(client.digest(&image, &login).await.unwrap(), DIGEST);
    }
    assert_eq!(service.take_requests(), [format!("GET /t?{PARAMETERS} Basic dTpw"), format!("GET /t?{PARAMETERS}")]);
    assert_eq!(registry.take_requests()[..2], ["GET /v2/", "HEAD /v2/app/manifests/1 Bearer t"]);

    REFUSING.store(true, SeqCst);
    assert_eq!(client.digest(&image, &password()).await.unwrap(), DIGEST);
    assert_eq!(service.take_requests().len(), 1);
}

#[tokio::test]
async fn an_identity_token_is_a_refresh_token_or_failing_that_a_password() {
    let login = Login::IdentityToken("a&b".into());
    let service = Mock::start(|_, _| token("t")).await;
    assert_eq!(Mock::registry(service.url("127.0.0.1")).await.digest(&login).await.unwrap(), DIGEST);
    let [request] = service.take_requests().try_into().unwrap();
    assert!(request.starts_with("POST /t grant_type=refresh_token&refresh_token=a%26b&client_id="), "{request}");
    assert!(request.ends_with(PARAMETERS), "{request}");

    let service =
        Mock::start(|method, _| if method == Method::GET { token("t") } else { StatusCode::NOT_FOUND.into_response() })
            .await;
    assert_eq!(Mock::registry(service.url("127.0.0.1")).await.digest(&login).await.unwrap(), DIGEST);
    assert_eq!(service.take_requests()[1], format!("GET /t?{PARAMETERS} Basic PHRva2VuPjphJmI="));
}

#[tokio::test]
async fn only_a_refusal_by_the_token_service_is_a_refused_login() {
    let down = || StatusCode::SERVICE_UNAVAILABLE.into_response();
    let refusing = || StatusCode::UNAUTHORIZED.into_response();
    assert_eq!(digest_with_token_service(password(), down).await, Err(Failure::TokenServiceStatus(503)));
    assert_eq!(digest_with_token_service(password(), refusing).await, Err(Failure::Refused));
    assert_eq!(digest_with_token_service(Login::Anonymous, refusing).await.unwrap(), DIGEST);
}

#[tokio::test]
async fn a_token_that_is_no_header_value_is_a_failure() {
    assert_eq!(digest_with_token_service(password(), || token("a\nb")).await, Err(Failure::MalformedToken));
    assert_eq!(digest_with_token_service(password(), || token("a\n")).await, Err(Failure::MalformedToken));
    assert_eq!(digest_with_token_service(password(), || token("")).await, Err(Failure::Malformed));
    let from_secret = Login::RegistryToken("a\nb".into());
    assert_eq!(digest_with_token_service(from_secret, || token("t")).await, Err(Failure::MalformedToken));
}

#[tokio::test]
async fn no_body_is_read_without_end() {
    let too_large = |kib: usize| Failure::TooLarge { max_bytes: kib * 1024 };
    assert_eq!(digest_with_token_service(password(), || endless(StatusCode::OK)).await, Err(too_large(128)));
    for (status, failure) in [(StatusCode::OK, too_large(4096)), (StatusCode::NOT_FOUND, Failure::Missing)] {
        let registry = Mock::start(move |_, _| endless(status)).await;
        assert_eq!(registry.digest(&Login::Anonymous).await, Err(failure));
    }
}

#[tokio::test]
async fn the_answer_to_a_get_decides_where_head_is_not_served() {
    let error = |status, code| (status, json!({"errors": [{"code": code}]}).to_string(), "");
    let cases = [
        ((200, "{}".into(), ""), Ok(DIGEST.to_owned())),
        ((200, "{}".into(), DIGEST), Ok(DIGEST.to_owned())),
        ((200, "[]".into(), DIGEST), Err(Failure::WrongDigest)),
        ((200, "{}".into(), "sha256:short"), Err(Failure::MalformedDigest)),
        (error(403, "DENIED"), Err(Failure::Refused)),
        (error(400, "NAME_UNKNOWN"), Err(Failure::Missing)),
        (error(400, "text for the tenant"), Err(Failure::RegistryStatus(400))),
    ];
    for ((status, body, digest), expected) in cases {
        let registry = Mock::start(move |method, _| {
            let status = StatusCode::from_u16(if method == Method::GET { status } else { 405 }).unwrap();
            (status, [("docker-content-digest", digest)], body.clone()).into_response()
        })
        .await;
        assert_eq!(registry.digest(&Login::Anonymous).await, expected);
    }
}

#[tokio::test]
async fn a_huge_token_is_used_but_not_kept() {
    let service = Mock::start(|_, _| token(&"t".repeat(MAX_KEPT_TOKEN_BYTES))).await;
    let registry = Mock::registry(service.url("127.0.0.1")).await;
    let (client, image) = registry.client("127.0.0.1", &["127.0.0.1"]);
    for _ in 0..2 {
        assert_eq!(client.digest(&image, &password()).await.unwrap(), DIGEST);
        assert_eq!(service.take_requests().len(), 1);
    }
}

#[tokio::test]
async fn a_login_that_is_told_to_wait_sends_nothing_until_then() {
    for status in [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE] {
        let registry = Mock::start(move |_, _| (status, [(header::RETRY_AFTER, "60")]).into_response()).await;
        let (client, image) = registry.client("127.0.0.1", &["127.0.0.1"]);
        let pause = Duration::from_secs(60);
        let requests_for = async |login: Login| {
            assert_eq!(client.digest(&image, &login).await, Err(Failure::Paused { status, pause }));
            registry.take_requests().len()
        };
        assert_eq!(requests_for(password()).await, 1);
        assert_eq!(requests_for(password()).await, 0);
        assert_eq!(requests_for(Login::Anonymous).await, 1);
        tokio::time::pause();
        tokio::time::advance(pause).await;
        tokio::time::resume();
        assert_eq!(requests_for(password()).await, 1);
    }
}
