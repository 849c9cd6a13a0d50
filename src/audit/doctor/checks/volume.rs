//! The file system under a log directory: room, and the right to write.

use std::cmp::Reverse;
use std::os::unix::fs::MetadataExt;

use crate::audit::Severity;
use crate::audit::doctor::examine::Chart;
use crate::audit::doctor::patient::Patient;
use crate::audit::doctor::site::Ward;
use crate::audit::doctor::{Cause, Finding, Remedy, Volume, shell};
use crate::display::{Count, Size};

const MOST_LISTED: usize = 10;

pub fn check(ward: &Ward<'_>, charts: &mut [Chart]) -> Option<Finding> {
    // The volume under a backup is of no concern to a broker.
    let volume = ward.volume.filter(|_| ward.log_dir.has_broker_files())?;
    if volume.read_only {
        let message = "The volume is mounted read-only here. If it is for the broker too, nothing \
                       can be deleted: see the kernel's log for disk errors.";
        let path = ward.log_dir.path();
        return Some(Finding::of(
            Cause::ReadOnlyDisk,
            Severity::Info,
            path,
            message,
        ));
    }
    volume.is_full().then(|| full(ward, volume, charts))
}

fn full(ward: &Ward<'_>, volume: Volume, charts: &mut [Chart]) -> Finding {
    let removable = charts
        .iter_mut()
        .flat_map(|chart| chart.removable.drain(..));
    let mut removable: Vec<_> = removable.collect();
    removable.sort_by_key(|(bytes, _)| Reverse(*bytes));
    let total = (removable.iter()).fold(0, |total: u64, (bytes, _)| total.saturating_add(*bytes));
    let room = match volume.out_of_inodes {
        true => "The volume has no inodes left.".to_owned(),
        false => format!(
            "The volume is full: {} of {} is free.",
            Size(volume.free_bytes),
            Size(volume.total_bytes)
        ),
    };
    let crashed = !ward.running && !ward.log_dir.has_clean_shutdown_marker();
    let evidence = [
        crashed.then(|| {
            "The broker did not shut down cleanly, and needs room to recover before it deletes anything."
                .to_owned()
        }),
        (removable.len() > MOST_LISTED).then(|| {
            let rest = Count(removable.len() - MOST_LISTED, "smaller item");
            format!("The largest are listed. Run the doctor again for {rest}.")
        }),
    ];
    let steps = removable.into_iter().take(MOST_LISTED);
    let steps = steps.map(|(bytes, remedy)| Remedy {
        action: format!("{} That frees {}.", remedy.action, Size(bytes)),
        ..remedy
    });
    let rest = Remedy::advice(
        "For more room, grow the volume. Expired segments are listed only for a stopped broker \
         whose settings are given (--config). Never remove anything in __cluster_metadata-0.",
    );
    let message = format!("{room} {} can be removed by hand.", Size(total));
    let cause = Cause::DiskFull {
        free_bytes: volume.free_bytes,
    };
    // Other findings count these bytes as reclaimable.
    Finding::of(cause, Severity::Error, ward.log_dir.path(), message)
        .stake(total, 0)
        .evidence(evidence.into_iter().flatten())
        .stays("A failed write takes the whole log directory offline.")
        .remedies(steps.chain([rest]))
}

pub fn ownership(patient: &Patient<'_>) -> Option<Finding> {
    let stat = patient.path().metadata().ok()?;
    let (owner, broker_user) = (stat.uid(), patient.ward.user_locked_out_of(&stat)?);
    let message = format!(
        "The directory belongs to user {owner}, but the broker runs as user {broker_user}, and so \
         cannot roll or delete segments in it."
    );
    let give = Remedy::command(
        "Give it to the broker's user.",
        shell::give_to(broker_user, patient.path()),
    );
    let cause = Cause::WrongOwner { owner, broker_user };
    let finding = Finding::of(cause, Severity::Warning, patient.path(), message)
        .stake(patient.report.facts.size(), 0)
        .stays("A failed write takes the whole log directory offline.")
        .remedies([give]);
    Some(finding)
}
