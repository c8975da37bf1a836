//! Where requests and credentials go.

use super::*;

#[tokio::test]
async fn an_internal_token_service_is_called_only_where_that_is_allowed() {
    let hosts = ["127.0.0.1", "localhost"];
    for (registry_host, service_host) in hosts.into_iter().flat_map(|registry| hosts.map(|it| (registry, it))) {
        let service = Mock::start(|_, _| token("t")).await;
        let registry = Mock::registry(service.url(service_host)).await;
        let (client, image) = registry.client(registry_host, &[]);
        assert_eq!(client.digest(&image, &password()).await, Err(Failure::PrivateDestination), "{service_host}");
        assert_eq!(service.take_requests(), [""; 0]);
        assert_eq!(registry.take_requests(), ["GET /v2/"]);

        let (client, image) = registry.client(registry_host, &[service_host]);
        assert_eq!(client.digest(&image, &password()).await.unwrap(), DIGEST);
    }
}

#[tokio::test]
async fn redirects_are_vetted_like_token_services() {
    let internal = Mock::start(|_, _| token("t")).await;
    let target = internal.url("localhost");
    let redirector = Mock::start(move |_, path| if path == "/v2/" { found() } else { redirect(&target) }).await;
    let registry = Mock::registry(redirector.url("127.0.0.1")).await;
    for server in [registry, redirector] {
        let (client, image) = server.client("127.0.0.1", &["127.0.0.1"]);
        assert_eq!(client.digest(&image, &password()).await, Err(Failure::PrivateDestination));
    }
    assert_eq!(internal.take_requests(), [""; 0]);
}

#[tokio::test]
async fn a_connection_that_was_open_to_one_registry_is_not_open_to_another() {
    let internal = Mock::start(|_, _| found()).await;
    let registry = Mock::registry(internal.url("localhost")).await;
    let hosts = [format!("localhost:{}", internal.port), format!("127.0.0.1:{}", registry.port)];
    let [first, second] = hosts.each_ref().map(|host| Image::parse(&format!("{host}/app")).unwrap());
    let options = RegistryOptions {
        insecure_registries: hosts.into(),
        private_token_services: vec![String::new()],
        ..RegistryOptions::default()
    };
    crate::crypto::provider();
    let client = RegistryClient::new(options, Matcher::builder().build());
    assert_eq!(client.digest(&first, &password()).await.unwrap(), DIGEST);
    assert_eq!(client.digest(&second, &password()).await, Err(Failure::PrivateDestination));
}

#[tokio::test]
async fn a_token_follows_a_redirect_only_within_its_origin() {
    let mirror = Mock::start(|_, _| found()).await;
    let target = mirror.url("127.0.0.1");
    let registry = Mock::start(move |_, path| redirect(if path == "/moved" { &target } else { "/moved" })).await;
    assert_eq!(registry.digest(&Login::RegistryToken("t".into())).await.unwrap(), DIGEST);
    assert_eq!(registry.take_requests(), ["HEAD /v2/app/manifests/1 Bearer t", "HEAD /moved Bearer t"]);
    assert_eq!(mirror.take_requests(), ["HEAD /t"]);
}

#[tokio::test]
async fn a_login_does_not_follow_a_token_services_redirect() {
    let other = Mock::start(|_, _| token("t")).await;
    let target = other.url("127.0.0.1");
    let service = Mock::start(move |_, _| redirect(&target)).await;
    let registry = Mock::registry(service.url("127.0.0.1")).await;
    assert_eq!(registry.digest(&Login::IdentityToken("i".into())).await, Err(Failure::IdentityTokenRedirected));
    assert_eq!(registry.digest(&password()).await.unwrap(), DIGEST);
    assert_eq!(other.take_requests(), ["GET /t"]);
}

#[tokio::test]
async fn a_challenge_from_another_origin_is_not_answered() {
    let service = Mock::start(|_, _| token("t")).await;
    let realm = service.url("127.0.0.1");
    let other = Mock::start(move |_, _| challenge(&realm)).await;
    let target = other.url("127.0.0.1");
    let registry = Mock::start(move |_, _| redirect(&target)).await;
    assert_eq!(registry.digest(&password()).await, Err(Failure::Refused));
    assert_eq!(service.take_requests(), [""; 0]);
}

#[tokio::test]
async fn a_loop_of_redirects_ends() {
    let registry = Mock::start(|_, _| redirect("/again")).await;
    assert_eq!(registry.digest(&Login::Anonymous).await, Err(Failure::TooManyRedirects));
    assert_eq!(registry.take_requests().len(), 1 + MAX_REDIRECTS);
}
