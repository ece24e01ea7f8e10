//! Stands in for kube-proxy: forwards connections from a cluster IP to the pods that are ready.

use std::{
    io,
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex, Weak},
    thread,
    time::Duration,
};

use crate::http;

/// Real endpoints lag behind readiness too.
const PROBE_PERIOD: Duration = Duration::from_millis(250);

struct Endpoint {
    address: SocketAddr,
    probe: String,
    ready: bool,
}

type Endpoints = Mutex<Vec<Endpoint>>;

pub struct Service {
    address: SocketAddr,
    endpoints: Arc<Endpoints>,
}

impl Service {
    pub fn listen(address: SocketAddr) -> Self {
        assert!(address.ip().is_loopback());
        let listener = TcpListener::bind(address).expect("a free cluster IP");
        let endpoints = Arc::default();
        let (for_accept, for_probes) = (Arc::downgrade(&endpoints), Arc::downgrade(&endpoints));
        thread::spawn(move || accept(&listener, &for_accept));
        thread::spawn(move || probe(&for_probes));
        Self { address, endpoints }
    }

    pub fn add(&self, address: SocketAddr, probe: String) {
        self.endpoints.lock().expect("no panic").push(Endpoint { address, probe, ready: false });
    }

    pub fn routes_to(&self, address: SocketAddr) -> bool {
        self.endpoints.lock().expect("no panic").iter().any(|endpoint| endpoint.ready && endpoint.address == address)
    }
}

impl Drop for Service {
    /// Wakes the accepting thread, which finds its endpoints gone and ends.
    fn drop(&mut self) {
        self.endpoints = Arc::default();
        let _ = TcpStream::connect(self.address);
    }
}

fn probe(endpoints: &Weak<Endpoints>) {
    while let Some(endpoints) = endpoints.upgrade() {
        let probes: Vec<_> =
            endpoints.lock().expect("no panic").iter().map(|endpoint| endpoint.probe.clone()).collect();
        for (index, url) in probes.iter().enumerate() {
            let ready = http::get(url).ok;
            endpoints.lock().expect("no panic")[index].ready = ready;
        }
        drop(endpoints);
        thread::sleep(PROBE_PERIOD);
    }
}

fn accept(listener: &TcpListener, endpoints: &Weak<Endpoints>) {
    for (turn, client) in listener.incoming().flatten().enumerate() {
        let Some(endpoints) = endpoints.upgrade() else {
            return;
        };
        let ready: Vec<_> =
            endpoints.lock().expect("no panic").iter().filter(|pod| pod.ready).map(|pod| pod.address).collect();
        if let Some(Ok(pod)) = ready.get(turn % ready.len().max(1)).map(TcpStream::connect) {
            let (client, pod) = (Arc::new(client), Arc::new(pod));
            for (from, to) in [(Arc::clone(&client), Arc::clone(&pod)), (pod, client)] {
                thread::spawn(move || {
                    let _ = to.set_nodelay(true);
                    let _ = io::copy(&mut &*from, &mut &*to);
                    let _ = to.shutdown(Shutdown::Write);
                });
            }
        }
    }
}
