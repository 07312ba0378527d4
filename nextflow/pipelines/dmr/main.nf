include { METHLOOM_DMR } from '../../modules/methloom/dmr/main'
include { METHLOOM_SIMULATE_CAPTURE } from '../../modules/methloom/simulate/capture/main'
include { FINISH ; asFile ; filesOf ; isOn ; settingsOf ; start } from '../../subworkflows/parameters'
include { SAMPLES ; givenStudy ; settingsFor } from '../../subworkflows/samples'

workflow {
    start('dmr')
    def further = filesOf('dmr', [:])

    if (isOn('demo')) {
        METHLOOM_SIMULATE_CAPTURE([[id: 'demo'], 1], asFile([bins: 20000]))
        study = METHLOOM_SIMULATE_CAPTURE.out.results.map { _meta, folder ->
            [folder.resolve('samples.csv'), []] + filesOf('dmr', [counts: folder.resolve('counts.tsv.gz')])
        }
        settings = asFile([control: 'control'] + settingsOf('dmr'))
    }
    else if (params.counts) {
        study = channel.value([givenStudy().sheet, []] + further)
        settings = settingsFor('dmr', givenStudy(), [])
    }
    else {
        SAMPLES('dmr', channel.value(givenStudy()))
        settings = SAMPLES.out.settings
        study = SAMPLES.out.samples.map { samples -> samples + further }
    }
    METHLOOM_DMR(study.map { inputs -> [[id: 'dmr']] + inputs }, settings)
    FINISH(METHLOOM_DMR.out.results)
}
