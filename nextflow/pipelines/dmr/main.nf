include { METHLOOM_DMR } from '../../modules/methloom/dmr/main'
include { METHLOOM_SIMULATE_CAPTURE } from '../../modules/methloom/simulate/capture/main'
include { FINISH ; asFile ; filesOf ; isOn ; settingsOf ; start } from '../../subworkflows/parameters'
include { SAMPLES ; givenSheet } from '../../subworkflows/samples'

workflow {
    start('dmr')
    def settings = asFile((isOn('demo') ? [control: 'control'] : [:]) + settingsOf('dmr'))
    def further = filesOf('dmr', [:])

    if (isOn('demo')) {
        METHLOOM_SIMULATE_CAPTURE([[id: 'demo'], 1], asFile([bins: 20000]))
        study = METHLOOM_SIMULATE_CAPTURE.out.results.map { _meta, folder ->
            [folder.resolve('samples.csv'), []] + filesOf('dmr', [counts: folder.resolve('counts.tsv.gz')])
        }
    }
    else if (params.counts) {
        study = channel.value([givenSheet(), []] + further)
    }
    else {
        SAMPLES('dmr', 'count', channel.value(givenSheet()), settings)
        study = SAMPLES.out.samples.map { samples -> samples + further }
    }
    METHLOOM_DMR(study.map { inputs -> [[id: 'dmr']] + inputs }, settings)
    FINISH(METHLOOM_DMR.out.results)
}
